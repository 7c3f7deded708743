//! The headings of the seven negotiation templates.

use crate::{Kind, Language};

macro_rules! headings {
    ($($heading:ident = ($kind:expr, $phase:ident, $english:literal, $chinese:literal),)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Heading {
            $($heading,)*
        }

        impl Heading {
            const ALL: &[Self] = &[$(Self::$heading),*];

            pub(super) fn text(self, language: Language) -> &'static str {
                match self { $(Self::$heading => language.pick($english, $chinese),)* }
            }

            /// The template that has the heading.
            pub(super) fn home(self) -> (Option<Kind>, Phase) {
                match self { $(Self::$heading => ($kind, Phase::$phase),)* }
            }
        }
    };
}

const INFORMATION: Option<Kind> = Some(Kind::Information);
const TARGET: Option<Kind> = Some(Kind::Target);
const FEASIBILITY: Option<Kind> = Some(Kind::Feasibility);

headings! {
    Information = (INFORMATION, Propose, "Information Negotiation", "信息协商"),
    RequiredItems = (INFORMATION, Propose, "Required Information Items", "所需信息项"),
    InformationConclusion = (INFORMATION, Reply, "Information Negotiation Result", "信息协商结果"),
    InformationResult =
        (INFORMATION, Reply, "Information Negotiation Result Content", "信息协商结果内容"),
    Target = (TARGET, Propose, "Target Negotiation", "目标协商"),
    Understanding = (TARGET, Propose, "Intent Understanding Statement", "意图理解陈述"),
    Clarify = (TARGET, Propose, "Content to Clarify", "待澄清内容"),
    Alignment =
        (TARGET, Propose, "Understanding Alignment and Clarification", "理解对齐与疑问澄清"),
    TargetConfirm =
        (TARGET, Propose, "Target Clarification Confirmation Request", "目标澄清后的确认请求"),
    TargetConclusion = (TARGET, Reply, "Target Negotiation Result", "目标协商结果"),
    TargetResult = (TARGET, Reply, "Target Negotiation Result Content", "目标协商结果内容"),
    Feasibility = (FEASIBILITY, Propose, "Feasibility Negotiation", "可行性协商"),
    Evaluate = (FEASIBILITY, Propose, "Under Evaluation Description", "待评估内容说明"),
    Alternative = (
        FEASIBILITY, Propose, "Infeasible Evaluation Details and Proposal", "评估不可行时的详情和提案"
    ),
    FeasibilityConfirm =
        (FEASIBILITY, Propose, "Feasible Evaluation Confirmation Request", "评估可行时的确认请求"),
    FeasibilityConclusion =
        (FEASIBILITY, Reply, "Feasibility Negotiation Result", "可行性协商结果"),
    FeasibilityResult =
        (FEASIBILITY, Reply, "Feasibility Assessment Result Confirmation", "可行性评估结果确认"),
    AbortConclusion = (None, Abort, "Negotiation Result", "协商结果"),
    AbortReason = (None, Abort, "Negotiation Termination Reason", "协商终止原因"),
}

impl Heading {
    pub(super) fn recognize(text: &str) -> Option<(Self, Language)> {
        Language::ALL.into_iter().find_map(|language| {
            let heading = Self::ALL.iter().find(|heading| heading.text(language) == text)?;
            Some((*heading, language))
        })
    }

    /// The headings of the conclusion and of the result in a message that answers or aborts.
    pub(super) fn of_ending(kind: Option<Kind>) -> (Self, Self) {
        match kind {
            Some(Kind::Information) => (Self::InformationConclusion, Self::InformationResult),
            Some(Kind::Target) => (Self::TargetConclusion, Self::TargetResult),
            Some(Kind::Feasibility) => (Self::FeasibilityConclusion, Self::FeasibilityResult),
            None => (Self::AbortConclusion, Self::AbortReason),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Propose,
    Reply,
    Abort,
}

impl Phase {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Propose => "propose",
            Self::Reply => "accept-reject",
            Self::Abort => "abort",
        }
    }
}
