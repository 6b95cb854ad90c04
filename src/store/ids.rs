//! The ids of records, projects and sessions.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Memory,
    Observation,
    Trace,
    Summary,
    Episode,
    Task,
    Checkpoint,
    Handoff,
    Failure,
    Run,
    Undo,
    Recipes,
    Help,
}

impl Kind {
    pub const SEARCHED: [Self; 5] =
        [Self::Memory, Self::Observation, Self::Trace, Self::Summary, Self::Episode];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl ToSql for Kind {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        self.name().to_sql(slot)
    }
}

impl FromSql for Kind {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)
    }
}

/// A record's id in this database, written `memory:7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id {
    pub kind: Kind,
    pub number: i64,
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.number)
    }
}

impl FromStr for Id {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed =
            text.trim().split_once(':').and_then(|(kind, number)| kind.parse().ok().zip(number.parse().ok()));
        parsed
            .map(|(kind, number)| Self { kind, number })
            .with_context(|| format!("{text:?} is not an id; write one as memory:7 or trace:412"))
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// Defines a row id that cannot be mixed up with another.
macro_rules! row_id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $name(pub(super) i64);

        impl ToSql for $name {
            fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(slot)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

row_id!(ProjectId);
row_id!(ConversationKey);
