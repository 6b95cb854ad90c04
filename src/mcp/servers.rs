//! Adds the new errors of the worktree's terminals to the result of any tool.

use rmcp::model::ContentBlock;

use super::tool::Reply;
use crate::tools::Toolbox;
use crate::work::Occasion;

impl Reply {
    /// Adds the remarks. The call's command `began` then, if it has run one.
    pub fn with_server_news(mut self, tools: &Toolbox, began: Option<i64>, is_native: bool) -> Self {
        let Some(ContentBlock::Text(first)) = self.0.content.first_mut() else { return self };
        let news = tools.server_news(Occasion { shown: &first.text, began });
        if news.is_empty() {
            return self;
        }
        let remarks = news.iter().map(|remark| format!("[{remark}]")).collect::<Vec<_>>().join("\n");
        if !is_native {
            return self.with_remark(&remarks, false);
        }

        // A status line may end with the count of the result's remarks.
        let status = first.text.lines().next().unwrap_or_default();
        if let Some((start, count)) = status.rsplit_once(" remarks=")
            && let Ok(count) = count.parse::<usize>()
        {
            first.text = format!("{start} remarks={}{}", count + news.len(), &first.text[status.len()..]);
        }
        first.text += &format!("\n{remarks}");
        self
    }
}
