//! One question to a model, answered as text or as a typed value.

use std::any::TypeId;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::model::ModelHandle;
use crate::card::input_schema;
use crate::chat::{ChatRequest, ChatResponse, FinishReason, Image, Message};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{CallOptions, call_options};

pub(crate) const DEFAULT_TEMPERATURE: f64 = 0.2;
const CORRECTIONS: usize = 2;

impl ModelHandle {
    /// Asks one question. The answer is a `String`, or any other type, whose schema the model is given.
    ///
    /// An answer that is empty or does not fit goes back to the model to correct, twice at most. One that runs into
    /// the output cap is an error.
    pub fn prompt<O: DeserializeOwned + JsonSchema + 'static>(&self, text: impl Into<String>) -> Prompt<O> {
        let request = ChatRequest::default().temperature(DEFAULT_TEMPERATURE);
        let question = Question { model: self.clone(), request, text: text.into(), images: Vec::new(), options: None };
        Prompt { question, running: None, output: PhantomData }
    }
}

/// A question to a model. Options chain on before it is first polled, and apply to each request that it takes.
#[must_use = "a prompt does nothing until it is awaited"]
pub struct Prompt<O> {
    question: Question,
    running: Option<BoxFuture<'static, Result<O>>>,
    output: PhantomData<fn() -> O>,
}

#[derive(Clone)]
struct Question {
    model: ModelHandle,
    request: ChatRequest,
    text: String,
    images: Vec<Image>,
    options: Option<Box<CallOptions>>,
}

impl<O> Prompt<O> {
    /// Sets the system message.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.question.request.messages = vec![Message::system(instructions)];
        self
    }

    /// Adds an image to the question.
    pub fn image(mut self, image: Image) -> Self {
        self.question.images.push(image);
        self
    }

    /// Sets how freely to sample. The default is 0.2.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.question.request.temperature = Some(temperature);
        self
    }

    /// Caps the answer.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.question.request.max_output_tokens = Some(tokens);
        self
    }

    fn options(&mut self) -> &mut CallOptions {
        self.question.options.get_or_insert_default()
    }

    call_options!();
}

impl<O: DeserializeOwned + JsonSchema + 'static> Future for Prompt<O> {
    type Output = Result<O>;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context) -> Poll<Result<O>> {
        let Self { question, running, .. } = self.get_mut();
        running.get_or_insert_with(|| question.clone().ask().boxed()).poll_unpin(cx)
    }
}

impl Question {
    async fn ask<O: DeserializeOwned + JsonSchema + 'static>(self) -> Result<O> {
        let Self { model, mut request, text, images, options } = self;
        let wants_json = TypeId::of::<O>() != TypeId::of::<String>();
        request.output_schema = wants_json.then(|| input_schema::<O>().into());
        request.messages.push(Message::user_with_images(text, images));
        let mut corrections = 0;
        loop {
            let response = model.chat(request.clone()).with_options(options.clone()).await?;
            check_willing(&response)?;
            if response.cut {
                let message = "the model's answer ran into the output cap: raise `max_output_tokens`, or the budget";
                return Err(Error::new(ErrorKind::Limit, message));
            }
            let problem = match read_answer(response.text(), wants_json).and_then(|answer| answer.decode()) {
                Ok(answer) => return Ok(answer),
                Err(problem) if corrections == CORRECTIONS => return Err(unusable(&problem)),
                Err(problem) => problem,
            };
            corrections += 1;
            request.messages.extend(correction(&response, &problem));
        }
    }
}

/// A refusal is no answer, and asking again will not make it one.
pub(crate) fn check_willing(response: &ChatResponse) -> Result<()> {
    match (&response.finish_reason, response.text()) {
        (FinishReason::Refusal, "") => Err(Error::permanent("the model, or its provider's filter, declined to answer")),
        (FinishReason::Refusal, words) => Err(Error::permanent(format!("the model declined to answer: {words}"))),
        _ => Ok(()),
    }
}

/// Reads a model's words as text, or as JSON, which models often put in a Markdown fence.
pub(crate) fn read_answer(text: &str, wants_json: bool) -> Result<Content> {
    let bad = |message: String| Error::new(ErrorKind::BadInput, message);
    if text.trim().is_empty() {
        return Err(bad("it is empty".into()));
    }
    if !wants_json {
        return Ok(Value::from(text).into());
    }
    let fenced = || Some(text.split_once("```")?.1.rsplit_once("```")?.0.trim_start_matches("json"));
    let answer = serde_json::from_str::<Content>(text)
        .or_else(|error| fenced().map_or(Err(error), serde_json::from_str))
        .map_err(|error| bad(format!("it is not JSON: {error}")))?;
    answer.check(usize::MAX).map(|()| answer)
}

/// What to add to a conversation so that the model tries again. Providers refuse an empty message.
pub(crate) fn correction(response: &ChatResponse, problem: &Error) -> impl Iterator<Item = Message> + use<> {
    let said = match response.tool_calls() {
        [] => response.message.clone(),
        _ => Message::assistant(response.text()),
    };
    let request = format!("That answer cannot be used, because {}. Give the whole answer again.", problem.message());
    [said, Message::user(request)].into_iter().filter(|message| !message.text().trim().is_empty())
}

pub(crate) fn unusable(problem: &Error) -> Error {
    Error::permanent(format!("the model's last answer cannot be used: {}", problem.message()))
}
