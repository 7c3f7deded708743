//! An A2A-T prompt, from its values to a message and back.

use a2a_spec::Role;
use a2a_t_core::{Builtin, Extension, Language, Slots, Templates};
use anyhow::ensure;
use bench_common::Cost;

use crate::Case;

pub fn cases() -> Vec<Case> {
    vec![Case::new("template, render and read N lines", 50, render_and_read)]
}

async fn render_and_read(lines: usize) -> anyhow::Result<Cost> {
    let (templates, template) = (Templates::builtin(), Builtin::PrivateLineComplaint.uri());
    let context = Vec::from_iter((0..lines).map(|at| format!("Alarm {at}: loss of signal")));
    let slots = Slots::from_iter([
        ("task_object", "Access port: N42-7-5"),
        ("task_context", &context.join("\n")),
    ]);
    let round = || {
        let message = templates.render(&template, Language::EnUs, &slots)?.to_message(Role::User);
        ensure!(templates.read(Extension::Task, &message.metadata)?.slots == slots);
        Ok(1)
    };
    bench_common::measure(1, || std::future::ready(round())).await
}
