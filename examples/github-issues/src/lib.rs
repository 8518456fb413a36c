//! A tool that calls an HTTP API with a secret. The host puts the token into the request; neither
//! this code nor the model can read it.

use hookwell_guest::http::Request;
use hookwell_guest::{Context, Extension, Result, ToolCall, ToolOutput, secrets};
use serde::Deserialize;

#[derive(Deserialize)]
struct Search {
    repository: String,
    query: String,
    limit: Option<u8>,
}

#[derive(Deserialize)]
struct Found {
    total_count: u64,
    items: Vec<Issue>,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    state: String,
    title: String,
    html_url: String,
}

struct GithubIssues;

impl Extension for GithubIssues {
    fn call_tool(call: &ToolCall, context: &Context) -> Result<ToolOutput> {
        let Search { repository, query, limit } = call.input_as()?;
        let api = context.settings["api_url"].as_str().unwrap_or_default().trim_end_matches('/');
        // As plain words, so that a qualifier such as `repo:` cannot widen the search.
        let words = query.replace([':', '(', ')'], " ");
        let token = secrets::open("GITHUB_TOKEN")?;
        let response = Request::get(format!("{api}/search/issues"))
            .query("q", &format!("repo:{repository} is:issue {words}"))
            .query("per_page", &limit.unwrap_or(10).to_string())
            .header("accept", "application/vnd.github+json")
            .header("user-agent", "hookwell-github-issues")
            .bearer(&token)
            .send()?;
        if !response.is_success() {
            let said: String = response.text().chars().take(300).collect();
            return Ok(ToolOutput::error(format!("GitHub answered {}: {said}", response.status)));
        }
        let found: Found = response.json()?;
        let mut listing = format!("{} of {} matches", found.items.len(), found.total_count);
        for Issue { number, state, title, html_url } in found.items {
            listing += &format!("\n#{number} ({state}) {title} {html_url}");
        }
        Ok(ToolOutput::ok(listing))
    }
}

hookwell_guest::export!(GithubIssues);
