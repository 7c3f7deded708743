//! Payloads that hold users' JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;
use temporalio_common::data_converters::{
    GenericPayloadConverter, PayloadConversionError, SerializationContext, TemporalDeserializable,
    TemporalSerializable,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

/// An ordinary JSON payload that is read straight from its bytes. The SDK would read it by way of
/// a `serde_json::Value`, which loses the spelling of numbers and the order of keys.
#[derive(Debug)]
pub(crate) struct Verbatim<T>(pub(crate) T);

impl<T: Serialize + 'static> TemporalSerializable for Verbatim<T> {
    fn to_payload(
        &self,
        context: &SerializationContext<'_>,
    ) -> Result<Payload, PayloadConversionError> {
        context.converter.to_payload(context, &self.0)
    }
}

impl<T: DeserializeOwned> TemporalDeserializable for Verbatim<T> {
    fn from_payload(
        _: &SerializationContext<'_>,
        payload: Payload,
    ) -> Result<Self, PayloadConversionError> {
        let value = serde_json::from_slice(&payload.data);
        value.map(Self).map_err(|error| PayloadConversionError::EncodingError(error.into()))
    }
}
