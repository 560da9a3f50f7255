use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Paging {
    #[schemars(range(min = 1, max = limits::PAGE_ROWS))]
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

impl Paging {
    pub fn first(limit: u32) -> Self {
        Self { limit: Some(limit), offset: None }
    }

    pub fn limit(self) -> i64 {
        self.limit.unwrap_or(20).into()
    }

    pub fn offset(self) -> i64 {
        self.offset.unwrap_or(0).into()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub results: Vec<T>,
    pub total: i64,
    /// A page may hold fewer rows than `limit`, so add the rows received to `offset` for the next.
    pub has_more: bool,
}
