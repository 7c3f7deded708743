use std::time::Duration;

use a2a_spec::{CallContext, Message, TaskState, Timestamp};
use a2a_t_core::{Builtin, Slots, Templates};
use negotiation_t::{Extension, Intake, Item, Language, Mode, Prompt, Step, Terms};

use crate::{altered, from_host, proposal_in, stored, task_in};

#[test]
fn a_complete_request_is_ready_and_a_foreign_one_is_refused() {
    let message = from_host(
        Mode::TaskBound,
        &complaint(Language::EnUs, &[("task_object", "a"), ("task_context", "b")]),
    );
    assert!(matches!(intake().on_task(&CallContext::new(), &message, None), Step::Ready(_)));

    let other = Intake::new(Templates::builtin(), [Builtin::EnergySaving.uri()]);
    assert!(refusal(other.on_task(&call(), &message, None)).contains("does not serve"));
}

#[test]
fn another_process_goes_on_from_the_stored_task() {
    let first = from_host(Mode::TaskBound, &complaint(Language::ZhCn, &[("任务对象", "端口7")]));
    let asked = question(intake().on_task(&call(), &first, None));
    let proposal = proposal_in(&asked);
    assert_eq!(proposal.language(), Language::ZhCn);
    let [field] = proposal.form().fields.try_into().unwrap();
    let task = stored(&task_in(TaskState::InputRequired, asked));
    let reply = from_host(
        Mode::TaskBound,
        &proposal.accept([(&*field.name, "中断"), ("工单", "17")]).unwrap(),
    );

    let again =
        question(intake().on_task(&call(), &altered(&reply, |it| it.round = 2), Some(&task)));
    assert_eq!(proposal_in(&again), proposal);
    let Step::Ready(request) = intake().on_task(&call(), &reply, Some(&task)) else {
        panic!("not ready")
    };
    assert_eq!(request.slots, Slots::from_iter([("任务对象", "端口7"), ("任务上下文", "中断")]));
    assert_eq!(request.extra, [Item::new("工单", "17")]);
}

#[test]
fn a_corrected_prompt_beside_the_accept_is_merged() {
    let (intake, now) = (intake(), Timestamp::now());
    let asked = question(intake.before_task(&call(), &empty_request(), now));
    let mut reply = from_host(
        Mode::TaskFree,
        &proposal_in(&asked).accept([("TASK_OBJECT", "port 7")]).unwrap(),
    );
    complaint(Language::EnUs, &[("task_context", "down")]).attach_to(&mut reply);

    let stranger = call().with_caller("stranger");
    assert_eq!(refusal(intake.before_task(&stranger, &reply, now)), "no proposal is open");
    let Step::Ready(request) = intake.before_task(&call(), &reply, now) else {
        panic!("not ready")
    };
    assert_eq!(
        request.slots,
        Slots::from_iter([("task_object", "port 7"), ("task_context", "down")])
    );
    assert_eq!(refusal(intake.before_task(&call(), &reply, now)), "no proposal is open");
}

#[test]
fn it_gives_up_when_rounds_or_room_run_out() {
    let terms = Terms { max_rounds: 1, ..Terms::default() };
    let (intake, now) =
        (intake().with_terms(terms).with_open_limit(1, Duration::MAX), Timestamp::now());
    let asked = question(intake.before_task(&call(), &empty_request(), now));
    let second = empty_request().with_context("context-2");
    assert!(refusal(intake.before_task(&call(), &second, now)).contains("limit of 1 open"));

    let partial =
        from_host(Mode::TaskFree, &proposal_in(&asked).accept([("Task Object", "a")]).unwrap());
    let reason = refusal(intake.before_task(&call(), &partial, now));
    assert!(reason.contains("task_context") && reason.contains("round_exceeded"), "{reason}");
}

fn intake() -> Intake {
    Intake::new(Templates::builtin(), [Builtin::PrivateLineComplaint.uri()])
}

fn call() -> CallContext {
    CallContext::new().with_extension(Extension::Negotiation.uri())
}

fn complaint(language: Language, values: &[(&str, &str)]) -> Prompt {
    let slots = values.iter().copied().collect();
    Templates::builtin()
        .render_partial(&Builtin::PrivateLineComplaint.uri(), language, &slots)
        .expect("a prompt")
}

fn empty_request() -> Message {
    from_host(Mode::TaskFree, &complaint(Language::EnUs, &[]))
}

fn question(step: Step) -> Message {
    let Step::Ask(proposal) = step else { panic!("{step:?} is no proposal") };
    proposal
}

fn refusal(step: Step) -> String {
    let Step::Refuse(reason) = step else { panic!("{step:?} is no refusal") };
    reason
}
