//! What every transport keeps.

use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt};
use serde_json::json;

use super::fixture::Fixture;
use crate::agent::Agent;
use crate::card::Nature;
use crate::error::{ErrorKind, Result};
use crate::journal::{Change, Status};
use crate::time::Timestamp;
use crate::transport::Transport;

pub async fn any_content_comes_back_unchanged(f: &Fixture<impl Transport>) -> Result<()> {
    let large = json!("茶".repeat(2 << 20));
    for content in [json!(null), json!({ "a\u{0}": ["茶\n", u64::MAX, -1, 0.1, {}] }), json!({ "error": 1 }), large] {
        let reply = f.caller().run_once("probe.echo", content.clone()).await?;
        assert!(reply.content == content, "the content changed");
        assert_eq!(reply.metadata["answered_by"], "probe");
    }
    Ok(())
}

pub async fn parallel_requests_get_their_own_replies(f: &Fixture<impl Transport>) -> Result<()> {
    let caller = f.caller();
    let replies = try_join_all((0..200).map(|n| caller.run_once("probe.echo", json!(n)))).await?;
    assert!(replies.iter().zip(0..).all(|(reply, n)| reply.content == json!(n)));
    assert_eq!(f.requests().len(), 200);
    Ok(())
}

/// The server has had its retries, so the caller's would multiply them.
pub async fn a_failure_keeps_its_kind_and_is_not_retried_by_the_caller(f: &Fixture<impl Transport>) -> Result<()> {
    use ErrorKind::*;

    let kinds =
        [(BadInput, BadInput), (Rejected, Rejected), (Transient, Permanent), (Failed, Permanent), (Store, Store)];
    for (raised, seen) in kinds {
        let error = f.caller().run_once("probe.fail", json!(raised)).await.unwrap_err();
        assert_eq!((error.kind(), error.message(), error.is_in_doubt()), (seen, "as asked", false));
    }
    assert_eq!(f.requests().len(), kinds.len());
    Ok(())
}

pub async fn a_repeat_gets_the_recorded_reply(f: &Fixture<impl Transport>) -> Result<()> {
    for _ in 0..3 {
        assert_eq!(f.caller().run_once("probe.echo", json!(7)).id("tr-20270102-0001").await?.content, json!(7));
    }
    assert_eq!(f.requests().len(), 1);
    Ok(())
}

pub async fn a_repeat_joins_the_running_request(f: &Fixture<impl Transport>) -> Result<()> {
    let first = f.caller().start("probe.hold", json!(7)).id("once").await?;
    f.arrival().await;
    let second = f.caller().start("probe.hold", json!(7)).id("once").await?;
    // A request that is sent later, and is answered, leaves the repeat time to arrive.
    f.caller().run_once("probe.echo", json!(0)).await?;
    f.release();
    assert_eq!((first.wait().await?.content, second.wait().await?.content), (json!(7).into(), json!(7).into()));
    assert_eq!(f.requests().len(), 2);
    Ok(())
}

pub async fn a_repeat_does_not_resume_what_failed_for_good(f: &Fixture<impl Transport>) -> Result<()> {
    for _ in 0..2 {
        let error = f.caller().run_once("probe.fail", json!("failed")).id("once").await.unwrap_err();
        assert_eq!(error.message(), "as asked");
    }
    assert_eq!(f.requests().len(), 1);
    Ok(())
}

pub async fn an_id_used_for_other_input_is_a_conflict(f: &Fixture<impl Transport>) -> Result<()> {
    f.caller().run_once("probe.echo", json!(1)).id("once").await?;
    assert_eq!(f.caller().run_once("probe.echo", json!(2)).id("once").await.unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(f.caller().run_once("probe.echo", json!(1)).id("once").await?.content, json!(1));
    Ok(())
}

pub async fn only_what_is_exposed_can_be_called(f: &Fixture<impl Transport>) -> Result<()> {
    for address in ["probe.private", "probe.privat"] {
        let error = f.caller().run_once(address, json!(1)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownRecipient);
        assert!(!error.message().replace(address, "").contains("private"), "it names what is hidden: {error}");
    }
    assert!(f.requests().is_empty());
    Ok(())
}

pub async fn the_sender_is_the_authenticated_one(f: &Fixture<impl Transport>) -> Result<()> {
    f.caller().run_once("probe.echo", json!(1)).id("m-1").await?;
    let request = f.requests().remove(0);
    assert_eq!((request.sender.as_str(), request.request_id.as_str()), ("suite", "suite:m-1"));
    Ok(())
}

pub async fn only_granted_tenants_can_be_claimed(f: &Fixture<impl Transport>) -> Result<()> {
    for tenant in ["acme", "bolt"] {
        assert_eq!(
            f.caller().run_once("probe.echo", json!(tenant)).id("m").tenant(tenant).await?.content,
            json!(tenant)
        );
    }
    assert_eq!(
        f.caller().run_once("probe.echo", json!(1)).tenant("other").await.unwrap_err().kind(),
        ErrorKind::Refused
    );
    let requests = f.requests();
    assert_eq!(
        requests.iter().map(|request| request.metadata.tenant()).collect::<Vec<_>>(),
        [Some("acme"), Some("bolt")]
    );
    Ok(())
}

pub async fn trace_priority_and_deadline_cross(f: &Fixture<impl Transport>) -> Result<()> {
    let (trace, deadline) = ("4bf92f3577b34da6a3ce929d0e0e4736", Timestamp::now() + Duration::from_secs(600));
    let call = f.caller().run_once("probe.echo", json!(1)).priority(3).deadline(deadline).metadata("own", "茶");
    call.metadata("trace_id", "first-run").metadata("traceparent", format!("00-{trace}-00f067aa0ba902b7-01")).await?;
    let seen = f.requests().remove(0).metadata;
    assert_eq!((seen.priority(), seen.deadline()), (3, Some(deadline)));
    assert_eq!((&seen["own"], &seen["trace_id"]), (&json!("茶"), &json!("first-run")));
    let traceparent = seen["traceparent"].as_str().unwrap_or_default();
    assert!(traceparent.contains(trace) && !traceparent.contains("00f067aa0ba902b7"), "{traceparent}");
    Ok(())
}

pub async fn a_sender_cannot_loosen_a_timeout(f: &Fixture<impl Transport>) -> Result<()> {
    let error = f.caller().run_once("probe.hasty", json!(1)).timeout(Duration::from_secs(3600)).await.unwrap_err();
    assert_eq!((error.kind(), error.recipient()), (ErrorKind::Timeout, Some("probe.hasty")));
    Ok(())
}

pub async fn a_cancellation_crosses_and_can_be_resumed(f: &Fixture<impl Transport>) -> Result<()> {
    let caller = f.caller();
    let run = caller.start("probe.hold", json!(7)).tenant("acme").await?;
    let served = f.arrival().await;
    caller.cancel(run.id()).await?;
    assert_eq!(f.server.wait(&served).await.unwrap_err().kind(), ErrorKind::Cancelled);

    f.release();
    assert_eq!(caller.resume(run.id()).await?.content, json!(7));
    assert_eq!(f.server.status(&served).await?, Status::Success);
    Ok(())
}

pub async fn a_caller_waits_through_an_approval(f: &Fixture<impl Transport>) -> Result<()> {
    let run = f.caller().start("probe.ask", json!(null)).await?;
    let served = f.arrival().await;
    let parked =
        f.server.events(&served).try_filter(|event| std::future::ready(matches!(event.change, Change::Parked { .. })));
    parked.boxed().try_next().await?;
    f.server.approve(&served).await?;
    assert_eq!(run.wait().await?.content, json!(true));
    Ok(())
}

pub async fn the_card_can_be_fetched(f: &Fixture<impl Transport>) -> Result<()> {
    let card = f.agent.clone().idempotent(false).fetch_card().await?.card();
    assert_eq!(card.nature, Nature::Remote { idempotent: true });
    let actions: Vec<_> = card.actions.iter().map(|action| action.name.as_str()).collect();
    assert_eq!(actions, ["echo", "fail", "hold", "ask", "typed"]);
    assert_eq!(card.actions[4].output_schema.as_ref().map(|schema| &schema["type"]), Some(&json!("string")));
    Ok(())
}
