//! An operation of a REST API as an executor: arguments become its path, query, headers and body.

mod body;
mod draft;
mod operation;
mod pairs;
mod routes;
mod style;
mod template;
mod writer;

use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HeaderValue};
use hyper::{Request, Uri};

pub use body::{BODY, Body, Encoding};
pub use operation::{Location, Operation, Parameter};
pub use pairs::cookie_names;
pub use routes::Routes;
pub use style::{Layout, Style};
pub use template::{Template, TemplateError};

use draft::Draft;

use super::client::cause;
use super::destination::{Destination, DestinationError};
use super::exchange::Exchange;
use super::headers::executor_headers;
use super::redaction::Redaction;
use super::{AllowList, Attempt};
use crate::model::{Completion, Executor, Json, Method};
use crate::schema::{self, Issue, MAX_NESTING};

pub struct Rest {
    destination: Destination,
    operation: Operation,
    forward_context: bool,
    redaction: Redaction,
    pub(super) timeout: Duration,
}

/// Why arguments cannot become a request.
pub struct Unsendable {
    /// Never empty.
    pub issues: Vec<Issue>,
}

impl Unsendable {
    /// Whether a value is at fault, rather than a missing or surplus argument.
    pub fn is_of_value(&self) -> bool {
        self.issues.iter().any(|it| it.keyword == writer::KEYWORD)
    }
}

impl Rest {
    /// For a tool that was written by hand.
    pub fn by_hand(
        executor: &Executor,
        method: Method,
        allow_list: &AllowList,
    ) -> Result<Self, DestinationError> {
        if executor.completion == Completion::Callback {
            let needs = "the envelope, so there can be no `method`";
            return Err(DestinationError::Callback(needs));
        }
        let operation = Operation::by_hand(method, Template::of_url(&executor.url)?);
        Self::new(executor, operation, allow_list)
    }

    /// Of the executor's URL, only the origin counts.
    pub fn new(
        executor: &Executor,
        operation: Operation,
        allow_list: &AllowList,
    ) -> Result<Self, DestinationError> {
        let (origin, _) = template::split_url(&executor.url)?;
        let mut headers = executor_headers(executor)?;
        if let Some(accept) = &operation.accept {
            headers
                .entry(hyper::header::ACCEPT)
                .or_insert(accept.clone());
        }
        let mut destination =
            Destination::new(origin, executor.secret.as_ref(), headers, allow_list)?;
        destination.headers.remove(CONTENT_TYPE);
        let mut redaction = Redaction::default();
        for (name, value) in &executor.headers {
            redaction.add(name, value.expose());
        }
        for (key, value) in operation.target.fixed_pairs() {
            redaction.add(&key, &value);
        }
        Ok(Self {
            redaction,
            destination,
            operation,
            forward_context: executor.forward_context,
            timeout: Duration::from_millis(executor.timeout_ms.get().into()),
        })
    }

    /// Whether a request can be made of `arguments`, the text of an object.
    pub fn check(&self, arguments: &str) -> Result<(), Unsendable> {
        self.with_draft(arguments, |_| ())
    }

    fn with_draft<T>(&self, text: &str, read: impl FnOnce(Draft) -> T) -> Result<T, Unsendable> {
        let cookies = self.destination.headers.get(COOKIE);
        let cookies = cookies.map(|it| String::from_utf8_lossy(it.as_bytes()));
        let cookies = cookies.as_deref().unwrap_or_default();
        let draft = |arguments: schema::Node| self.operation.draft(arguments, cookies).map(read);
        let drafted = schema::with_value(text, MAX_NESTING, draft);
        (drafted.unwrap_or_else(|issue| Err(vec![issue]))).map_err(|issues| Unsendable { issues })
    }

    fn request(
        &self,
        exchange: &Exchange<'_>,
        draft: Draft,
    ) -> hyper::http::Result<Request<Full<Bytes>>> {
        let mut uri = self.destination.uri.clone().into_parts();
        uri.path_and_query = Some(draft.target.try_into()?);
        let mut headers = self.destination.headers.clone();
        for (name, value) in draft.headers {
            headers.try_insert(name, HeaderValue::try_from(value)?)?;
        }
        let method = self.operation.method;
        let mut request = (Request::builder().method(method.name())).uri(Uri::from_parts(uri)?);
        if let Some(slot) = request.headers_mut() {
            *slot = headers;
        }
        let mut body = String::new();
        if let Some(content) = draft.content {
            request = request.header(CONTENT_TYPE, &*content.media_type);
            body = content.text.into_owned();
        }
        // hyper gives no length for an empty body, and some servers answer that with 411.
        if body.is_empty() && method.expects_body() {
            request = request.header(CONTENT_LENGTH, 0);
        }
        if self.destination.signs() {
            request = self.destination.stamp(request, &exchange.call.id, &body);
        }
        exchange
            .call_headers(request, self.forward_context)
            .body(body.into())
    }

    pub(super) async fn send(&self, exchange: &Exchange<'_>) -> Attempt {
        let arguments = exchange.call.arguments.as_ref().map_or("{}", Json::as_str);
        match self.with_draft(arguments, |draft| self.request(exchange, draft)) {
            Ok(Ok(request)) => exchange.send(request, None, &self.redaction).await,
            Ok(Err(error)) => Attempt::Withheld(cause(error)),
            Err(_) => Attempt::Withheld("its arguments do not fit its request".into()),
        }
    }
}
