//! The loop of a model-driven agent: ask the model, run the tools that it calls, and ask again.
//!
//! Each request follows from records alone. So when the handler runs again, it makes the very same requests, and
//! pays for none that had finished.

use foldhash::HashSet;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::conversation::Conversation;
use super::results::{Outcome, explain};
use super::session::SessionTurn;
use super::shape::{Check, Shape};
use super::spec::AgentSpec;
use super::toolbox::{self, Target, Toolbox};
use crate::chat::{ChatRequest, ChatResponse, Message, ToolCall, ToolChoice, ToolSpec};
use crate::content::Content;
use crate::context::{Context, Delivery, Request, check_willing, correction, read_answer, unusable};
use crate::envelope::{Metadata, Reply};
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Name, mix};
use crate::policy::CallOptions;

const LAST_TURN: &str = "You can use no more tools. Answer now with what you have, and say what is missing.";
/// Covers a request's framing, and the words of the last turn.
const SPARE_TOKENS: u64 = 100;
/// What a step adds to the conversation once its result has been cut to the least.
const STEP_TOKENS: u64 = 200;

/// How the loop ends.
pub(super) enum Ending {
    Answer(Reply),
    Handoff(Name),
}

pub(super) struct Steps<'a> {
    pub spec: &'a AgentSpec,
    pub toolbox: &'a Toolbox,
    pub output: Option<&'a Check>,
    pub ctx: &'a Context,
    /// What each call of the agent is given.
    pub metadata: &'a Metadata,
    pub conversation: &'a mut Conversation,
    pub session: Option<&'a mut SessionTurn>,
}

/// What the loop has learnt so far.
#[derive(Default)]
struct Progress {
    /// How many tokens of messages a request may hold.
    limit: u64,
    /// Why the model must answer now.
    cut_short: Option<&'static str>,
    /// The calls that may have taken effect.
    in_doubt: HashSet<u128>,
    /// Each call with its result.
    seen: HashSet<u128>,
    /// Steps in a row that found nothing new.
    idle_steps: u32,
}

/// A tool call that has been looked at.
enum Started {
    Sent(Delivery),
    Settled(Outcome),
}

impl Steps<'_> {
    pub async fn run(mut self) -> Result<Ending> {
        let mut progress = Progress { limit: self.limit(), ..Progress::default() };
        let mut steps_left = self.spec.max_steps;
        loop {
            steps_left -= 1;
            if steps_left == 0 && !self.toolbox.is_empty() {
                progress.cut_short.get_or_insert("max_steps");
            }
            let response = self.ask(&mut progress).await?;
            check_willing(&response)?;
            if !response.tool_calls().is_empty() && progress.cut_short.is_none() && steps_left > 0 {
                match self.use_tools(&response, &mut progress).await {
                    Some(agent) => return Ok(Ending::Handoff(agent)),
                    None => continue,
                }
            }
            match self.answer(&response, progress.cut_short) {
                Ok(reply) => return Ok(Ending::Answer(reply)),
                Err(problem) => match (steps_left, progress.cut_short) {
                    (0, Some(reason)) => return Err(unusable(&problem).context(format_args!("cut short by {reason}"))),
                    (0, None) => return Err(unusable(&problem)),
                    _ => correction(&response, &problem).for_each(|message| self.conversation.add(message)),
                },
            }
        }
    }

    fn limit(&self) -> u64 {
        let window = u64::from(self.spec.context_window);
        let reply = self.spec.max_output_tokens.map_or(window / 4, u64::from);
        let tools: u64 = self.toolbox.specs(true).iter().map(ToolSpec::estimated_tokens).sum();
        let schema = ChatRequest { output_schema: self.output_schema(), ..ChatRequest::default() }.estimated_tokens();
        let (limit, fixed) =
            (window.saturating_sub(reply + tools + schema + SPARE_TOKENS), self.conversation.fixed_tokens());
        // No compaction can make such a goal fit, so the provider decides, and the steps still get room.
        if fixed > limit { fixed + window / 2 } else { limit }
    }

    fn output_schema(&self) -> Option<Content> {
        self.spec.output.as_ref().filter(|shape| !shape.is_text()).map(|shape| shape.schema.clone())
    }

    fn request(&self, is_last: bool) -> ChatRequest {
        let mut messages = self.conversation.messages();
        messages.extend(is_last.then(|| Message::user(LAST_TURN)));
        ChatRequest {
            messages,
            tools: self.toolbox.specs(self.conversation.results.any_hidden && !is_last).clone(),
            tool_choice: if is_last { ToolChoice::None } else { ToolChoice::Auto },
            output_schema: self.output_schema(),
            temperature: Some(self.spec.temperature),
            max_output_tokens: self.spec.max_output_tokens,
        }
    }

    /// Gets the model's next reply, making the request smaller for as long as a window or a budget refuses it.
    async fn ask(&mut self, progress: &mut Progress) -> Result<ChatResponse> {
        let mut over_budget = None;
        self.conversation.fit(progress.limit);
        loop {
            let request = self.request(progress.cut_short.is_some());
            let may_go_on = progress.cut_short.is_none() && !self.toolbox.is_empty();
            let next = may_go_on.then(|| request.estimated_tokens() + STEP_TOKENS + SPARE_TOKENS);
            let mut call = self.ctx.model(&self.spec.model).chat(request);
            if let Some(tokens) = next {
                call = call.leaving(tokens);
            }
            let error = match call.await {
                Err(error) if matches!(error.kind(), ErrorKind::Budget | ErrorKind::ContextLength) => error,
                reply => return reply,
            };
            if error.kind() == ErrorKind::Budget {
                over_budget.get_or_insert_with(|| error.clone());
                if may_go_on {
                    progress.cut_short = Some("budget");
                    continue;
                }
            }
            let (tokens, fixed) = (self.conversation.tokens(), self.conversation.fixed_tokens());
            progress.limit = fixed + (tokens - fixed) * 2 / 3;
            if !self.conversation.fit(progress.limit) {
                // A resume repeats the call whose error ended the attempt, which should be the one with tools.
                return Err(over_budget.unwrap_or(error));
            }
        }
    }

    /// The error says what is wrong with the answer.
    fn answer(&mut self, response: &ChatResponse, cut_short: Option<&str>) -> Result<Reply> {
        let wants_json = !self.spec.output.as_ref().is_none_or(Shape::is_text);
        if response.cut && wants_json {
            return Err(Error::new(ErrorKind::Limit, "it ran into the output cap, and must be shorter"));
        }
        let mut reply = Reply::from(read_answer(response.text(), wants_json)?);
        self.output.map_or(Ok(()), |check| check.output(&reply.content))?;
        if let Some(reason) = cut_short.or(response.cut.then_some("max_output_tokens")) {
            reply.metadata.insert("cut_short", reason);
        }
        // Some servers call tools whatever they are told, and those calls get no result.
        let is_plain = response.tool_calls().is_empty();
        self.conversation.add(if is_plain { response.message.clone() } else { Message::assistant(response.text()) });
        Ok(reply)
    }

    /// Runs a step's calls side by side, and gives the agent that the model hands over to, if any.
    async fn use_tools(&mut self, response: &ChatResponse, progress: &mut Progress) -> Option<Name> {
        self.conversation.add(response.message.clone());
        if let Some(session) = &mut self.session {
            // Saved first, so that the next turn knows of these calls even if this one is cut off.
            session.save(self.conversation).await;
        }
        let (calls, mut handoff) = (response.tool_calls(), None);
        let start =
            |call| self.start(call, response, progress, &mut handoff).unwrap_or_else(|why| Started::Settled(Err(why)));
        let started: Vec<_> = calls.iter().map(start).collect();

        let known = progress.seen.len();
        for (call, started) in calls.iter().zip(started) {
            let outcome = match started {
                Started::Settled(outcome) => outcome,
                Started::Sent(delivery) => delivery.finish().await.map(|reply| reply.content).map_err(|error| {
                    progress.in_doubt.extend(error.is_in_doubt().then(|| identity(call)));
                    explain(&error)
                }),
            };
            let result = outcome.as_ref().map_or_else(|problem| xxh3_64(problem.as_bytes()).into(), Content::digest);
            progress.seen.insert(mix(identity(call), &result.to_le_bytes()));
            self.conversation.add_result(&call.id, outcome);
        }
        progress.idle_steps = if progress.seen.len() > known { 0 } else { progress.idle_steps + 1 };
        if progress.idle_steps + 1 >= self.spec.max_repeats {
            progress.cut_short = Some("repetition");
        }
        handoff
    }

    /// The error tells the model why the call is not made.
    fn start(
        &self,
        call: &ToolCall,
        response: &ChatResponse,
        progress: &Progress,
        handoff: &mut Option<Name>,
    ) -> Result<Started, String> {
        if response.cut {
            return Err("Not run: your reply was cut off at the output cap. Make fewer or shorter calls.".into());
        }
        if let Some(text) = &call.malformed {
            let problem = serde_json::from_str::<Value>(text).err().map(|error| format!(" ({error})"));
            return Err(format!("Not run: the arguments must be one JSON object{}.", problem.unwrap_or_default()));
        }
        match self.toolbox.target(call)? {
            Target::Reader => Ok(Started::Settled(self.conversation.results.read(&call.arguments))),
            Target::Handoff(agent) => {
                let agent = handoff.get_or_insert_with(|| agent.clone());
                Ok(Started::Settled(Ok(json!(format!("`{agent}` has the conversation now, and answers next.")).into())))
            }
            Target::Recipient { .. } if progress.in_doubt.contains(&identity(call)) => {
                Err("Refused: this call was cut off before and may have taken effect, so it is not repeated.".into())
            }
            Target::Recipient { wrapped } => {
                let options = || Box::new(CallOptions { metadata: self.metadata.clone(), ..CallOptions::default() });
                Ok(Started::Sent(self.ctx.0.clone().call(Request {
                    options: (!self.metadata.is_empty()).then(options),
                    parallel: response.tool_calls().len() > 1,
                    ..Request::new(call.name.clone(), toolbox::input(call, *wrapped)?)
                })))
            }
        }
    }
}

fn identity(call: &ToolCall) -> u128 {
    mix(call.arguments.digest(), call.name.as_bytes())
}
