//! Whether a Redis can be trusted with tasks.

use redis::InfoDict;

use super::link::Link;
use crate::store::StoreError;

/// Why the Redis behind `link` must not be used. Where `INFO` is forbidden, the operator is warned.
pub(super) async fn objection(link: &Link) -> Result<Option<&'static str>, StoreError> {
    link.call(|mut redis| async move {
        match redis::cmd("INFO").query_async(&mut redis).await {
            Ok(info) => Ok(judge(&info)),
            Err(error) if matches!(error.code(), Some("NOPERM" | "ERR")) => {
                tracing::warn!(
                    "Redis refuses INFO, so it was not checked: it loses tasks unless it is a \
                     primary whose maxmemory-policy is noeviction"
                );
                Ok(None)
            }
            Err(error) => Err(error),
        }
    })
    .await
}

fn judge(info: &InfoDict) -> Option<&'static str> {
    let field = |name| info.get::<String>(name);
    let major = field("redis_version").and_then(|it| it.split('.').next()?.parse::<u32>().ok());
    let evicts = field("maxmemory").is_some_and(|bytes| bytes != "0")
        && field("maxmemory_policy").is_some_and(|policy| policy != "noeviction");
    if major.is_some_and(|major| major < 6) {
        Some("it is older than Redis 6")
    } else if field("cluster_enabled").is_some_and(|enabled| enabled == "1") {
        Some("Redis Cluster is not supported")
    } else if field("redis_mode").is_some_and(|mode| mode == "sentinel") {
        Some("it is a Sentinel; give the address of the primary")
    } else if field("role").is_some_and(|role| role == "slave") {
        Some("it replicates another; give the address of the primary")
    } else if evicts {
        // Locks and conversations expire, so the `volatile` policies would take them too.
        Some("it would evict tasks, locks or conversations; set its maxmemory-policy to noeviction")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unfit_redis_is_told_why() {
        for (info, cause) in [
            ("redis_version:5.0.14", Some("older")),
            ("redis_version:10.0.0\r\ncluster_enabled:1", Some("Cluster")),
            ("redis_mode:sentinel", Some("Sentinel")),
            ("role:slave", Some("primary")),
            ("maxmemory:1000\r\nmaxmemory_policy:volatile-ttl", Some("noeviction")),
            ("maxmemory:1000\r\nmaxmemory_policy:noeviction", None),
            (
                "redis_version:6.0.0\r\nrole:master\r\nmaxmemory:0\r\nmaxmemory_policy:allkeys-lru",
                None,
            ),
        ] {
            match (judge(&InfoDict::new(info)), cause) {
                (Some(why), Some(cause)) => assert!(why.contains(cause), "{info}: {why}"),
                (why, cause) => assert_eq!(why, cause, "{info}"),
            }
        }
    }
}
