//! A compiled schema, and the checks that it makes.

use jsonschema::{Validator, json::JsonText};

use super::{
    Arguments, Fault, FaultKind, Issue, Options, SchemaError, Verdict, Warning, change,
    text::{self, Node, Reading},
};
use crate::config::Limits;

pub struct Schema {
    validator: Validator<JsonText>,
    standard: String,
    limits: Limits,
}

impl Schema {
    pub(super) fn compile(
        json_text: &str,
        options: Options,
        limits: &Limits,
    ) -> Result<Self, SchemaError> {
        let mut value =
            text::read_value(json_text).map_err(|message| SchemaError::new("", message))?;
        if value.is_null() {
            value = serde_json::json!({});
        }
        let draft = options
            .draft
            .map(jsonschema::Draft::from)
            .unwrap_or_default()
            .detect(&value);
        let validator = jsonschema::options_for::<JsonText>()
            .offline()
            .with_draft(draft)
            .should_validate_formats(options.formats)
            .build(&value)
            .map_err(|error| SchemaError::new(error.instance_path().as_str(), error.to_string()))?;
        Ok(Self {
            validator,
            standard: value.to_string(),
            limits: limits.clone(),
        })
    }

    pub(super) fn weight(&self) -> usize {
        self.standard.len() * 8
    }

    fn judge(&self, value: Node) -> Option<Fault> {
        let issue = |error: jsonschema::ValidationError| Issue {
            path: error.instance_path().to_string(),
            keyword: error.kind().keyword().to_owned(),
            message: error.masked().to_string(),
        };
        (!self.validator.is_valid(value)).then(|| {
            Fault::new(
                FaultKind::Invalid,
                self.validator
                    .iter_errors(value)
                    .take(self.limits.issues)
                    .map(issue)
                    .collect(),
            )
        })
    }

    pub fn check<'a>(&self, arguments: Arguments<'a>, repair: bool) -> Verdict<'a> {
        let unread = |issue, hint| Verdict {
            arguments: None,
            repairs: Vec::new(),
            fault: Some(Fault {
                hint,
                ..Fault::new(FaultKind::Parse, vec![issue])
            }),
        };
        match arguments.read(self.limits.nesting, |value| self.judge(value)) {
            Reading::Sound(text, fault) => Verdict {
                arguments: Some(text),
                repairs: Vec::new(),
                fault,
            },
            Reading::Mendable(mended, _) if repair => Verdict {
                fault: self.check_instance(&mended.text),
                arguments: Some(mended.text.into()),
                repairs: mended.changes.into_iter().map(Into::into).collect(),
            },
            Reading::Mendable(mended, issue) => unread(issue, change::hint(&mended.changes)),
            Reading::Unreadable(issue) => unread(issue, None),
        }
    }

    pub fn check_instance(&self, json_text: &str) -> Option<Fault> {
        text::with_value(json_text, self.limits.nesting, |value| self.judge(value))
            .unwrap_or_else(|issue| Some(Fault::new(FaultKind::Parse, vec![issue])))
    }

    pub fn matches(&self, json_text: &str) -> bool {
        self.check_instance(json_text).is_none()
    }

    pub fn warnings(&self) -> &[Warning] {
        &[]
    }

    pub fn standard(&self) -> &str {
        &self.standard
    }

    pub fn is_costly(&self) -> bool {
        self.standard.len() > 64 * 1024
    }
}
