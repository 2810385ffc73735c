//! Reading every page of a server's tools. rmcp's own listing answers from a cache, even when the
//! server is gone.

use std::collections::{BTreeMap, HashSet};

use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, Tool};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Connection, McpError};
use crate::model::{McpTool, sha256};

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 10_000;
/// In a row without a new tool. A few can be a server's own filter at work; more are a loop.
const MAX_IDLE_PAGES: usize = 20;

/// Why a listed tool is not offered.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("its definition is not well formed")]
    Malformed,
    #[error("it runs only as a task, and the gate does not pass tasks on")]
    RequiresTasks,
}

/// A listing so far. After a failure it can go on from the page that failed.
#[derive(Default)]
pub struct Listing {
    /// By the server's own names.
    pub tools: BTreeMap<String, Result<McpTool, Unusable>>,
    cursor: Option<String>,
    /// The hashes of the cursors that were followed, since a cursor can be of any length.
    followed: HashSet<Vec<u8>>,
    pages: usize,
    idle_pages: usize,
}

/// A page whose tools are still unread, so that a malformed one spoils no other.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Value>,
    next_cursor: Option<String>,
}

impl Listing {
    /// Reads the pages that are left.
    pub async fn complete(&mut self, connection: &Connection) -> Result<(), McpError> {
        while self.pages < MAX_PAGES {
            let (page, task_tools) = connection.task_tools.during(self.page(connection)).await;
            let page = match page {
                // Some servers send "" to mean the end, and do not take it back as a cursor.
                Err(error) if self.cursor.as_deref() == Some("") && error.faults_request() => {
                    return Ok(());
                }
                page => page?,
            };
            let known = self.tools.len();
            for listed in &page.tools {
                let name = listed["name"].as_str().unwrap_or_default();
                let tool = match task_tools.contains(name) {
                    true => Err(Unusable::RequiresTasks),
                    false => read_tool(listed),
                };
                self.tools.insert(name.to_owned(), tool);
            }
            if self.tools.len() > MAX_TOOLS {
                break;
            } else if !self.turn_page(page.next_cursor, self.tools.len() > known) {
                return Ok(());
            }
        }
        Err(McpError::ListTooLong {
            tools: MAX_TOOLS,
            pages: MAX_PAGES,
        })
    }

    async fn page(&self, connection: &Connection) -> Result<Page, McpError> {
        let params = PaginatedRequestParams::default().with_cursor(self.cursor.clone());
        let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params));
        recast(connection.peer.send_request(request).await?).ok_or(McpError::MalformedList)
    }

    /// False at the end, or once the server goes in circles. A cursor that it repeats is followed
    /// for as long as that brings new tools.
    fn turn_page(&mut self, next: Option<String>, had_new_tools: bool) -> bool {
        let Some(next) = next else {
            return false;
        };
        self.pages += 1;
        self.idle_pages = if had_new_tools {
            0
        } else {
            self.idle_pages + 1
        };
        let is_new_cursor = self.followed.insert(sha256(&next).as_ref().to_vec());
        self.cursor = Some(next);
        had_new_tools || (is_new_cursor && self.idle_pages < MAX_IDLE_PAGES)
    }
}

/// Through rmcp's type, since the gate will list the tool in that.
fn read_tool(listed: &Value) -> Result<McpTool, Unusable> {
    let tool = Tool::deserialize(listed).ok().and_then(recast);
    tool.ok_or(Unusable::Malformed)
}

fn recast<T: DeserializeOwned>(value: impl Serialize) -> Option<T> {
    serde_json::to_value(value).and_then(T::deserialize).ok()
}
