//! Which bindings this build has.

use a2a_spec::Binding;

pub(crate) fn is_compiled(binding: Binding) -> bool {
    match binding {
        Binding::JsonRpc => cfg!(feature = "jsonrpc"),
        Binding::Rest => cfg!(feature = "rest"),
        Binding::Grpc => cfg!(feature = "grpc"),
    }
}

pub(crate) fn feature_of(binding: Binding) -> &'static str {
    match binding {
        Binding::JsonRpc => "jsonrpc",
        Binding::Rest => "rest",
        Binding::Grpc => "grpc",
    }
}
