//! What the built-in templates say, in English and in Chinese.

use super::builtin::Body::{self, Fixed, Optional, Required};

pub(super) type Both = (&'static str, &'static str);

pub(super) struct Wording {
    pub(super) name: Both,
    pub(super) description: Both,
    pub(super) example: Both,
    /// Each heading with its body, in the order of the wire.
    pub(super) sections: &'static [(Both, Body)],
}

const OPERATION: Both = ("Operation Type", "操作类型(Operation Type)");
const TASK_TYPE: Both = ("Task Type", "任务类型(Task Type)");
const DESCRIPTION: Both = ("Task Description", "任务描述(Task Description)");
const OBJECT: Both = ("Task Object", "任务对象(Task Object)");
const TARGET: Both = ("Task Target", "任务目标(Task Target)");
const CONTEXT: Both = ("Task Context", "任务上下文(Task Context)");
const TASK_OUTPUT: Both = ("Expected Output", "预期输出(Expected Output)");
const OUTPUT: Both = ("Expected Output", "预期输出");
const TERMS: Both = ("Terminology Explanation", "术语解释(Terminology Explanation)");
const SUBSCRIPTION: Both = ("Subscription Description", "订阅描述");
const TOPIC: Both = ("Notification Topic", "通知主题");
const CONDITION: Both = ("Subscribe Condition", "订阅条件");
const FORMAT: Both = ("Notification Data Format", "上报通知数据格式");

const CREATE_OR_MODIFY: Both =
    ("`Create` for a new task, `Modify` for a running one", "新任务填“创建”，调整已有任务填“修改”");
const WHAT_TO_DO: Both = ("What should be done, in a sentence or two", "用一两句话说明要做什么");

pub(super) const ENERGY_SAVING: Wording = Wording {
    name: ("Radio energy saving", "无线节能"),
    description: (
        "Lower the power that the radio network of an area draws, while keeping a rate floor.",
        "在保障速率的前提下，降低某一区域无线网络的用电量。",
    ),
    example: (
        "Use 12% less power in the harbour district at night.",
        "让港区基站夜间少用12%的电。",
    ),
    sections: &[
        (OPERATION, Required(CREATE_OR_MODIFY)),
        (TASK_TYPE, Fixed(("Wireless network energy saving", "无线网络节能"))),
        (DESCRIPTION, Required(WHAT_TO_DO)),
        (OBJECT, Required(("The area, by its real name", "区域的实际名称"))),
        (
            TARGET,
            Optional((
                "The saving as a percentage, or `as much as possible`, but not both",
                "节能百分比或“尽可能节能”，二者取其一",
            )),
        ),
        (
            CONTEXT,
            Optional((
                "The technology (LTE, NR or all), the daily window, the carriers that may go off, \
                 and up to three rate floors written as {00:00~06:00,2Mbps}",
                "制式（LTE、NR或全部）、每日时段、可关断的载波，以及至多三条速率保障，\
                 写法如{00:00~06:00,2Mbps}",
            )),
        ),
        (
            TASK_OUTPUT,
            Optional((
                "What to report, such as whether the goal was met, the saving and the rate",
                "需要汇报的内容，如目标是否达成、节能量和速率",
            )),
        ),
    ],
};

pub(super) const PRIVATE_LINE_COMPLAINT: Wording = Wording {
    name: ("Private line complaint", "专线投诉"),
    description: (
        "Find out why a customer's transport private line is down or performs badly.",
        "查明客户的传输专线中断或质量变差的原因。",
    ),
    example: (
        "The line on port N42-7-5 has been down since nine, ticket 0417. Find the cause.",
        "端口N42-7-5上的专线九点起不通，工单0417，请查原因。",
    ),
    sections: &[
        (
            TASK_TYPE,
            Fixed(("Transport private line service complaint diagnosis", "传输专线业务投诉诊断")),
        ),
        (
            DESCRIPTION,
            Fixed((
                "A customer has complained about the private line named under Task Object. \
                 Investigate it, starting from the facts under Task Context.",
                "客户对“任务对象”所指的专线提出了投诉。请从“任务上下文”给出的情况入手展开排查。",
            )),
        ),
        (
            TARGET,
            Fixed((
                "Establish where the fault lies and what caused it, so that it can be repaired.",
                "确定故障的位置和成因，为修复提供依据。",
            )),
        ),
        (
            OBJECT,
            Required((
                "The line, by one of its service name, service id or access port",
                "专线名称、专线业务标识或接入端口，任填一项",
            )),
        ),
        (
            CONTEXT,
            Required((
                "The category (`private line interruption` or `poor private line quality`) and \
                 the OSS event number; the time and details if known",
                "投诉分类（“专线中断”或“专线质差”）和OSS侧事件流水号；如有发生时间和详情请一并提供",
            )),
        ),
        (
            TASK_OUTPUT,
            Fixed((
                "Say whether the diagnosis ended in success or failure, and give its details. \
                 Add repair advice and a list of root causes if you have them.",
                "请说明诊断是成功还是失败，并写明详情。若已得出修复建议和根因列表，请一并附上。",
            )),
        ),
        (
            TERMS,
            Fixed((
                "- private line interruption: the line carries no traffic at all.\n\
                 - poor private line quality: the line is up, but loses, delays or corrupts traffic.\n\
                 - OSS event number: the reference under which the operations support system \
                 tracks this complaint.",
                "- 专线中断：线路完全无法传送业务。\n\
                 - 专线质差：线路可用，但存在丢包、时延或误码。\n\
                 - OSS侧事件流水号：运营支撑系统跟踪本次投诉所用的编号。",
            )),
        ),
    ],
};

pub(super) const BATTERY_ENDURANCE: Wording = Wording {
    name: ("Backup battery endurance", "备电续航"),
    description: (
        "Keep radio sites running longer on battery by switching cells off, or undo that.",
        "通过关断部分小区延长站点的电池供电时间，或撤销这类调整。",
    ),
    example: (
        "Mains is out at the hill site. Make it last four hours.",
        "山顶站停电了，请让它撑够四小时。",
    ),
    sections: &[
        (OPERATION, Required(CREATE_OR_MODIFY)),
        (TASK_TYPE, Fixed(("Wireless Intelligent Backup Power Management", "无线智能备电管理"))),
        (DESCRIPTION, Required(WHAT_TO_DO)),
        (
            TARGET,
            Optional((
                "How long the batteries must last, such as `4h`, or that the changes be rolled back",
                "电池需要支撑的时长（如4h），或说明要回退",
            )),
        ),
        (
            OBJECT,
            Optional((
                "The sites, each with a line `CGI: level, technology, band` for each cell; a \
                 level is `Critical Protection`, `Key` or `General`",
                "站点清单，每个小区一行，写作“CGI：等级，制式，频段”；等级为“重保”“关键”或“一般”",
            )),
        ),
        (CONTEXT, Optional(("Anything else that bears on the plan", "其他会影响方案的情况"))),
        (
            TASK_OUTPUT,
            Optional((
                "What to report, such as success or failure and the cells changed and unchanged",
                "需要汇报的内容，如成功或失败、已调整和未调整的小区",
            )),
        ),
    ],
};

pub(super) const INCIDENT_SUBSCRIPTION: Wording = Wording {
    name: ("Incident subscription", "故障事件订阅"),
    description: ("Be told of network incidents as they occur.", "在网络出现故障事件时收到通知。"),
    example: ("Tell me of every critical fibre cut.", "出现严重级别的光纤中断就通知我。"),
    sections: &[
        (
            SUBSCRIPTION,
            Fixed((
                "Keep this stream open and send an event for each incident that fits the topic \
                 and condition below, in the format given.",
                "请保持本连接，每当出现符合下列主题和条件的故障事件，就按指定格式推送一条通知。",
            )),
        ),
        (TOPIC, Optional(("The topic, such as `Incident`", "主题，如Incident"))),
        (
            CONDITION,
            Optional((
                "The priorities (critical, high, medium, low) and fault names of interest",
                "关注的优先级（严重、高、中、低）和故障名称",
            )),
        ),
        (
            FORMAT,
            Optional((
                "The data type, and whether it comes as a `DataPart` or a `TextPart`",
                "数据类型，以及用DataPart还是TextPart承载",
            )),
        ),
        (
            OUTPUT,
            Fixed((
                "Answer first with success or failure of the subscription. On failure, say why.",
                "请先答复订阅成功还是失败；失败时说明原因。",
            )),
        ),
    ],
};

pub(super) const SERVICE_RECOVERY: Wording = Wording {
    name: ("Service recovery subscription", "业务抢通订阅"),
    description: (
        "Be told when a plan to restore an interrupted service is made or carried out.",
        "在生成或执行业务抢通方案时收到通知。",
    ),
    example: (
        "Report the name and status of each recovery plan in subnetwork North-1.",
        "北区1子网每有抢通方案，就上报方案名称和状态。",
    ),
    sections: &[
        (
            SUBSCRIPTION,
            Fixed((
                "Keep this stream open and send an event whenever a recovery plan within the \
                 condition below is made or changes its status.",
                "请保持本连接，每当下列条件范围内生成抢通方案或方案状态变化，就推送一条通知。",
            )),
        ),
        (TOPIC, Fixed(("Service recovery event", "业务抢通事件"))),
        (CONDITION, Optional(("The subnetwork to watch", "要关注的子网"))),
        (
            FORMAT,
            Required((
                "The fields to report: plan status, diagnosis task id, OSS event number, access \
                 port, whether automatic recovery is authorised, plan name and details; if \
                 wanted, end time, result and failure reason",
                "要上报的字段：方案状态、诊断任务标识、OSS侧事件流水号、接入端口、是否已授权自动抢通、\
                 方案名称和详情；可另加结束时间、结果和失败原因",
            )),
        ),
        (
            OUTPUT,
            Fixed((
                "Answer first that the subscription is a success, or why it is not. Then send \
                 the events in the format above.",
                "请先答复订阅是否成功，未成功则说明原因；此后按上述格式推送事件。",
            )),
        ),
    ],
};

pub(super) const AUTHORIZATION_POLICY: Wording = Wording {
    name: ("Authorization policy", "授权策略"),
    description: (
        "Change or look up the list of network operations that an agent may run without asking.",
        "变更或查询智能体无需请示即可执行的动网操作清单。",
    ),
    example: (
        "During storms, allow ring switchover for service recovery until the end of April.",
        "四月底之前，允许在风暴应急场景下通过环网倒换抢通业务。",
    ),
    sections: &[
        (
            ("Authorization Policy Operation Type", "授权策略的操作类型"),
            Required((
                "`add`, `modify`, `delete` or `query`, followed by ` authorization policy`",
                "“新增授权策略”“修改授权策略”“删除授权策略”或“查询授权策略”",
            )),
        ),
        (
            ("Authorization Policy Operation Description", "授权策略的操作描述"),
            Fixed((
                "Apply the operation above to each policy listed below. For a query the list is \
                 a filter, and an empty one matches every policy.",
                "请对下面列出的每条策略执行上述操作。查询时列表用作筛选条件，列表为空表示查询全部策略。",
            )),
        ),
        (
            ("Network Operation Authorization Policy List", "动网操作的授权策略列表"),
            Optional((
                "Numbered lines of `<field> is <value>`, joined by commas. To add: business \
                 scenario, handling type, operation name, validity period. To modify: policy \
                 identifier, validity period. To delete: policy identifier",
                "逐行编号，每行由逗号分隔的“<字段>是<值>”组成。新增填业务场景、处置类型、操作名称、有效期；\
                 修改填策略标识、有效期；删除填策略标识",
            )),
        ),
        (
            OUTPUT,
            Fixed((
                "Say whether the outcome is success, failure or partial success, and list the \
                 policies concerned. Give a reason for each one that failed.",
                "请说明结果是成功、失败还是部分成功，并列出涉及的策略；未成功的策略请逐条写明原因。",
            )),
        ),
        (
            TERMS,
            Fixed((
                "- authorization policy: standing permission to run one operation on the live \
                 network in one business scenario.\n\
                 - policy identifier: the UUID that a policy gets when it is added.\n\
                 - validity period: `from~to`, or `permanently valid`.",
                "- 授权策略：在某一业务场景下对现网执行某项操作的预先许可。\n\
                 - 策略标识：策略新增时获得的UUID。\n\
                 - 有效期：写作“开始~结束”，或“永久生效”。",
            )),
        ),
    ],
};
