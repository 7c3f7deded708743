use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use a2a_transport::net::HttpClient;
use workflow_host::RemoteControl;

use crate::support::{Bench, assert_holds};

#[tokio::test]
#[ignore = "needs Python: cargo xtask interop"]
async fn the_python_example_runs_its_workflow() {
    struct Stopped(Child);
    impl Drop for Stopped {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/python-host");
    let mut command = Command::new("python3");
    let command = command.arg(example.join("host.py")).arg("0").stdout(Stdio::piped());
    let mut python = Stopped(command.spawn().unwrap());
    let url = BufReader::new(python.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let read = |name| a2a_files::read_text(example.join(name)).unwrap();
    let bench = Bench::new(&read("workflow.yaml"), &read("agents.yaml"));
    let ended = bench.run(RemoteControl::new(&url, HttpClient::new()).unwrap()).await;
    assert_eq!(ended.steps(), ["measure", "compare", "repair"]);
    assert_holds(&bench.sent("Field")[0], r#"{"findings":[{"site":"west","lossDb":7.5}]}"#);
}
