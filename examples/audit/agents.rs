//! The agents, which decide what to read.
//!
//! After a crash an agent runs again from its top, and each call that had finished returns its record.

use std::path::PathBuf;

use hermes::prelude::*;

use crate::report::{Finding, Report};
use crate::tools::{CheckLinksArgs, FindPages, FindPagesArgs, Links, ReadLinks, ReadLinksArgs};

pub struct Auditor;

/// Audits every page of a folder, several at a time.
#[agent(name = "auditor", tools(FindPages))]
impl Auditor {
    pub async fn process(&self, folder: PathBuf, ctx: &Context) -> Result<Report> {
        let survey = ctx.call(FindPages, FindPagesArgs { folder: folder.clone() }).await?;
        let jobs = survey.pages.iter().map(|page| Job { page: page.clone(), folder: folder.clone() });
        let results = ctx.call_each(PageChecker::PROCESS, jobs).concurrency(8).await;

        let mut report = Report { pages: survey.pages.len(), links: 0, findings: survey.unreadable };
        for (page, result) in survey.pages.into_iter().zip(results) {
            match result {
                Ok(checked) => {
                    report.links += checked.links;
                    report.findings.extend(checked.findings);
                }
                Err(error) => report.findings.push(Finding::unchecked(page, error.message())),
            }
        }
        Ok(report)
    }
}

#[message]
pub struct Job {
    page: String,
    folder: PathBuf,
}

pub struct PageChecker;

/// Audits one page.
#[agent(name = "page_checker", tools(ReadLinks, Links::CHECK_LINKS))]
impl PageChecker {
    pub async fn process(&self, job: Job, ctx: &Context) -> Result<Report> {
        let Job { page, folder } = job;
        let links = ctx.call(ReadLinks, ReadLinksArgs { path: folder.join(&page) }).await?;
        let mut report = Report { pages: 1, links: links.len(), findings: Vec::new() };
        if !links.is_empty() {
            report.findings = ctx.call(Links::CHECK_LINKS, CheckLinksArgs { page, folder, links }).await?;
        }
        Ok(report)
    }
}
