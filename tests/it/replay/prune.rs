//! Deleting old runs.

use crate::runtime::support::*;

#[tokio::test(start_paused = true)]
async fn prune_deletes_old_finished_runs_and_no_others() {
    for backend in backends() {
        let ask = code("ask", |_, ctx| async move { Ok(json!(ctx.approve("?").await?.approved)) });
        let builder = Runtime::builder().agent(ask).agent(ScriptedAgent::new("echo"));
        let runtime = backend.open(builder.tool(ScriptedTool::new("broken").fail(plain("no")))).await;
        for (to, id) in [("ask", "waiting"), ("ask", "late"), ("broken", "failed")] {
            runtime.run_once(to, json!({})).id(id).await.unwrap_err();
        }
        try_join_all((0..600).map(|n| runtime.run_once("echo", n).id(n.to_string()))).await.unwrap();
        sleep(secs(20)).await;
        runtime.approve("late").await.unwrap();
        runtime.wait("late").await.unwrap();

        assert_eq!(runtime.prune(std::time::Duration::MAX).await.unwrap(), 0);
        assert_eq!(runtime.prune(secs(10)).await.unwrap(), 601);

        let kept: Vec<_> = runtime.runs().await.unwrap().into_iter().map(|run| run.request_id).collect();
        assert_eq!(kept, ["late", "waiting"]);
        assert_eq!(runtime.trace("7").await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(runtime.run_once("echo", "new").id("7").await.unwrap().content, json!("new"));
        runtime.approve("waiting").await.unwrap();
        assert_eq!(runtime.wait("waiting").await.unwrap().content, json!(true));
    }
}
