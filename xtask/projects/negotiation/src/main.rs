//! One round of a negotiation, with no transport and no engine.

use negotiation_t::a2a_spec::Role;
use negotiation_t::{Extension, Host, Item, Negotiation, Observed, Propose, Received, Reply};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let activated = [Extension::Negotiation.uri().into()];
    let mut agent = Negotiation::new(&activated, "c1".into(), None, Default::default())?;
    let question = agent.propose(&Propose::information([Item::named("Port")]))?;

    let Observed::Ask(proposal) = Host::new(&activated, 3).observe_message(&question)? else {
        return Err("the host saw no proposal".into());
    };
    let reply = proposal.accept([("Port", "W-7")])?.to_message(Role::User).with_context("c1");
    let values = Reply::Information(vec![Item::new("Port", "W-7")]);
    assert_eq!(agent.receive(&reply)?, Received::Accepted(values));
    Ok(())
}
