//! Assertions that show what they looked at when they fail.

use std::fmt::Display;
use std::process::Command;

use serde_json::Value;

/// A program that has ended. The checks return it, so that they can be chained.
pub struct Ran {
    command: String,
    /// Its exit status, unless a signal ended it.
    pub status: Option<i32>,
    /// Its results.
    pub stdout: String,
    /// Its progress, warnings and errors.
    pub stderr: String,
}

impl Ran {
    /// Runs `command` to its end, however long that takes. What it prints must be UTF-8.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let name = format!("{command:?}");
        let output = command.output().expect(&name);
        Self {
            command: name,
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Waits for the end of a [logged](crate::Process::logged) process.
    pub fn of_process(mut process: crate::Process) -> Self {
        Self {
            command: format!("process {}", process.id()),
            status: process.wait_for_exit().unwrap().code(),
            stdout: process.stdout_text(),
            stderr: process.stderr_text(),
        }
    }

    /// It ended with this status.
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        let holds = self.status == Some(status);
        self.check(holds, &format!("end with {status}"))
    }

    /// Its stderr has these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let holds = self.stderr.contains(words);
        self.check(holds, &format!("say {words:?}"))
    }

    /// Its stdout has these words.
    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        let holds = self.stdout.contains(words);
        self.check(holds, &format!("print {words:?}"))
    }

    /// Its stdout lacks these words.
    #[track_caller]
    pub fn omits(self, words: &str) -> Self {
        let holds = !self.stdout.contains(words);
        self.check(holds, &format!("omit {words:?}"))
    }

    /// Its stdout is empty.
    #[track_caller]
    pub fn prints_nothing(self) -> Self {
        let holds = self.stdout.is_empty();
        self.check(holds, "leave stdout empty")
    }

    /// Its stdout as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.stdout.parse().expect(&self.stderr)
    }

    #[track_caller]
    fn check(self, holds: bool, duty: &str) -> Self {
        let (command, status) = (&self.command, self.status);
        let printed = [&*self.stdout, &self.stderr].join("\n");
        assert!(holds, "{command} must {duty}; status {status:?}\n{printed}");
        self
    }
}

/// Panics unless `text` has `part`.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Panics unless `outcome` is an error whose message has `words`.
#[track_caller]
pub fn assert_says<T>(outcome: Result<T, impl Display>, words: &str) {
    let error = outcome.err().expect("it must fail");
    assert_has(&error.to_string(), words);
}

/// Asserts what stands at each path of a JSON value, as in
/// `assert_fields!(result, "fetches.ok": 3, "runs.0.valid": true)`. Values are read as by `json!`.
#[macro_export]
macro_rules! assert_fields {
    ($value:expr, $($fields:tt)+) => {
        $crate::assert_fields(&$value, $crate::json!({ $($fields)+ }))
    };
}

/// What [`assert_fields!`] calls.
#[track_caller]
pub fn assert_fields(value: &Value, fields: Value) {
    for (path, expected) in fields.as_object().unwrap() {
        let found = value.pointer(&format!("/{}", path.replace('.', "/")));
        assert_eq!(found, Some(expected), "{path} in {value}");
    }
}

/// Panics unless every field of the stored `old` is in `new` with its value, but for rounding.
pub fn assert_kept(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            for (name, old) in fields {
                assert_kept(old, &new[name], name);
            }
        }
        Value::Array(items) => {
            for (index, old) in items.iter().enumerate() {
                assert_kept(old, &new[index], place);
            }
        }
        Value::Number(old) => {
            let (old, new) = (old.as_f64().unwrap(), new.as_f64().unwrap());
            let is_close = (old - new).abs() <= old * 1e-12;
            assert!(is_close, "{place}: {old} became {new}");
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}
