use a2a_files::{Problem, Problems, path};

use crate::{document, places};

#[test]
fn paths_become_positions() {
    let found = || {
        let paths = [path!["routes", 1, "agent_name"], path!["routes", 0, "absent"], path!["no"]];
        paths.into_iter().map(|path| Problem::new("bad", "it is bad").at(path)).collect()
    };
    let json = document("a.json", "\n{\"routes\": [\n  {},\n  {\"名\": 1, \"agentName\": 2}]}");
    assert_eq!(places(&json.root().locate(found())), ["2:1 bad", "3:3 bad", "4:25 bad"]);
    let yaml = document("a.yaml", "# note\nroutes:\n  - a: 1\n  - 名: 1\n    agent_name: 2\n");
    assert_eq!(places(&yaml.root().locate(found())), ["2:1 bad", "3:5 bad", "5:17 bad"]);
}

#[test]
fn a_problem_without_a_file_shows_its_path() {
    let problem = Problem::new("bad", "it is bad").at(path!["steps", 3, "name"]).warning();
    assert_eq!(problem.to_string(), "steps[3].name: warning[bad]: it is bad");
}

#[test]
fn text_from_a_file_cannot_steer_the_terminal() {
    let problem = Problem::new("bad", "\u{1b}[2J\nerror: \u{202e}x");
    assert_eq!(problem.to_string(), r"error[bad]: \u{1b}[2J\nerror: \u{202e}x");
}

#[test]
fn a_flood_of_warnings_cannot_hide_an_error() {
    let mut problems: Problems = (0..150).map(|_| Problem::new("odd", "odd").warning()).collect();
    assert!(!problems.has_errors());
    problems.push_with(|| Problem::new("bad", "bad"));
    assert!(problems.has_errors());
    assert_eq!((problems.iter().count(), problems.omitted()), (Problems::LIMIT, 51));
    assert!(problems.to_string().ends_with("and 51 more"));
}
