//! What a sync costs among five clones, with few shared records and with many.

use crate::history::History;
use crate::support::harness::{Random, Sandbox, json};
use crate::support::{median, millis, time};

pub fn run(records: usize) {
    let server = Sandbox::new();
    server.commit("start");
    let hub = server.root.join("hub.git").display().to_string();
    server.git(&["clone", "--quiet", "--bare", ".", &hub]);
    let members = [(); 5].map(|()| Sandbox::new());
    let mut history = History::new(Random(1));

    for member in &members {
        member.git(&["clone", "--quiet", &hub, "."]);
        let line = |number| {
            let id = format!("{number}-{}", history.words(4));
            format!(
                "{}\n",
                json!({"termkeep": 1, "global_id": id, "created_at": 1, "type": "fact", "text": history.words(20)})
            )
        };
        let file =
            member.write(member.root.join("memories.jsonl"), (0..records / 5).map(line).collect::<String>());
        member.cli(&["memory", "import", file.to_str().unwrap()]).ok();
        let ids: Vec<String> = (1..=records / 5).map(|number| format!("memory:{number}")).collect();
        member
            .cli(&["memory", "share"].into_iter().chain(ids.iter().map(String::as_str)).collect::<Vec<_>>())
            .ok();
    }
    let sync = |member: &Sandbox, moved: &str| time(|| member.cli(&["sync"]).ok().is(moved));
    let first = members.each_ref().map(|member| sync(member, &format!("sent={}", records / 5)));
    members.iter().for_each(|member| _ = sync(member, "sent=0"));

    let (mut sending, mut receiving, mut idle) = (Vec::new(), Vec::new(), Vec::new());
    for round in 1..=5 {
        members[0].cli(&["memory", "edit", &format!("memory:{round}"), &history.words(20)]).ok();
        sending.push(sync(&members[0], "sent=1"));
        receiving.extend(members[1..].iter().map(|member| sync(member, "received=1")));
        idle.push(sync(&members[1], "sent=0 received=0"));
    }
    println!("\n{records} shared records");
    println!("{:<44}{:>10}", "the last clone's first sync, which moves all", millis(first[4]));
    for (name, times) in [("sending one change", sending), ("receiving one", receiving), ("with none", idle)]
    {
        println!("{name:<44}{:>10}", millis(median(times)));
    }
}
