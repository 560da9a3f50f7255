//! Getting in and out.

use super::reader::{Form, Page, Reader, Site};
use crate::support::{Database, Person, Server, json, unique};

fn sign_up_form(page: &Page, handle: &str) -> Form {
    let form = page.form("Create account").with("name", "Test User").with("handle", handle);
    let email = Some(form.value("email").to_owned()).filter(|given| !given.is_empty());
    form.with("email", &email.unwrap_or(format!("{handle}@example.com"))).with("password", "long enough")
}

#[tokio::test]
async fn a_newcomer_gets_from_sign_up_to_a_connected_agent_without_a_script() {
    let server = Server::shared().await;
    let (reader, handle) = (Reader::new(&server.url), unique("u"));
    let sign_up = reader.follow(&reader.get("/").await, "Create an account").await;
    let first_project = reader.submit(sign_up_form(&sign_up, &handle)).await;
    let connect = reader.submit(first_project.form("Create project").with("name", "Shop").with("tag", "shop")).await;
    assert_eq!(connect.address, format!("/o/{handle}/p/SHOP/connect"));

    let with_key = reader.submit(connect.form("Make key")).await;
    let key = with_key.text("#new-key");
    assert_eq!(with_key.texts(".tabs > label"), ["Claude Code", "Cursor", "Codex", "VS Code", "Gemini CLI"]);
    for (snippet, place) in with_key.texts(".tab-panel pre").into_iter().zip(with_key.texts(".tab-panel .prose")) {
        assert!(snippet.contains(&format!("{}/api/mcp", server.url)), "{snippet}");
        assert_eq!(snippet.contains(&key), !place.contains(".vscode/"), "only VS Code's file is in a repository");
    }
    assert!(!with_key.has("#first-call.complete"));

    assert_eq!(server.rest("GET", "/api/context", &key, json!(null)).await.ok()["project"]["tag"], "SHOP");
    let later = reader.get(&connect.address).await;
    assert!(later.has("#first-call.complete"));
    assert!(!later.text("main").contains(&key));
}

#[tokio::test]
async fn a_refused_sign_up_marks_the_field_and_keeps_all_but_the_password() {
    let taken = Person::sign_up(Server::shared().await).await;
    let reader = Reader::new(&taken.url);
    let form = sign_up_form(&reader.get("/signup").await, &taken.handle).with("email", "another@example.com");
    let refused = reader.submit(form).await;

    assert!(refused.text("#refusal").contains("is taken"));
    assert_eq!(refused.attributes("[aria-invalid]", "name"), ["handle"]);
    let kept = refused.form("Create account");
    assert_eq!(["name", "email", "password"].map(|name| kept.value(name)), ["Test User", "another@example.com", ""]);
}

#[tokio::test]
async fn signing_in_returns_to_the_page_asked_for_and_never_to_another_site() {
    let site = Site::new().await;
    let Person { email, password, url, .. } = &site.world.person;
    let (reader, wanted) = (Reader::new(url), format!("{}/list?query=a+b&status=next", site.project));

    let refused = reader.sign_in(&reader.get(&wanted).await, email, "not the password").await;
    assert_eq!((refused.status, refused.form("Sign in").value("email")), (401, email.as_str()));
    assert_eq!(reader.sign_in(&refused, email, password).await.address, wanted);

    for elsewhere in ["//other.example", "/\\other.example", "/\t/other.example", "https://other.example"] {
        let request = reader.request(reqwest::Method::GET, "/signin").query(&[("next", elsewhere)]);
        assert_eq!(reader.send(request).await.address, site.project, "{elsewhere}");
    }
}

#[tokio::test]
async fn signing_out_ends_the_session_and_a_form_sent_afterwards_gives_its_text_back() {
    let site = Site::new().await;
    let item = site.item_page(&site.world.item(json!({})).await).await;
    let other_tab = site.reader.copy();

    assert_eq!(site.reader.submit(item.form("Sign out")).await.address, "/signin");
    let late = other_tab.submit(item.form("Comment").with("text", "A long thought")).await;
    assert_eq!((late.status, late.text("textarea").as_str()), (401, "A long thought"));
}

#[tokio::test]
async fn an_invitation_link_works_once_for_a_new_person_or_one_with_an_account() {
    let site = Site::new().await;
    let invite = async |email: &str| {
        let form = site.org_page("/members").await.form("Make invitation link").with("email", email);
        let page = site.reader.submit(form.with(&format!("access-{}", site.world.project), "write")).await;
        page.text("#invitation-link").strip_prefix(&site.world.person.url).unwrap().to_owned()
    };

    let (newcomer, handle) = (Reader::new(&site.world.person.url), unique("u"));
    let link = invite(&format!("{handle}@example.org")).await;
    let sign_up = newcomer.follow(&newcomer.get(&link).await, "Create an account").await;
    assert_eq!(newcomer.submit(sign_up_form(&sign_up, &handle)).await.address, site.project);
    assert_eq!(newcomer.get(&link).await.text("h1"), "This link no longer works");

    let known = Person::sign_up(Server::shared().await).await;
    let (reader, link) = (Reader::new(&known.url), invite(&known.email).await);
    let sign_in = reader.follow(&reader.get(&link).await, "Sign in to join").await;
    let join = reader.sign_in(&sign_in, &known.email, &known.password).await;
    let board = reader.submit(join.form(&format!("Join as {}", known.email))).await;
    assert_eq!(board.address, site.project);
    assert!(board.attributes("#org-menu a", "href").contains(&format!("/o/{}", known.handle)));
}

#[tokio::test]
async fn a_private_server_takes_its_first_account_by_link_and_resets_passwords_by_link() {
    let database = Database::create().await;
    let settings = [("GRAPHBAN_SIGNUP", "invite"), ("GRAPHBAN_PUBLIC_URL", "https://graphban.example")];
    let server = Server::start(&database, &settings).await;
    let reader = Reader::new(&server.url);
    let path_of = |link: &str| link.split_once("https://graphban.example").unwrap().1.trim().to_owned();

    assert_eq!(reader.get("/signup").await.text("h1"), "You need an invitation");
    assert!(!reader.get("/signin").await.has("a[href='/signup']"));
    let form = sign_up_form(&reader.get(&path_of(server.first_link.as_ref().unwrap())).await, "first");
    let signed_up = reader.request_for(&form).send().await.unwrap();
    let cookie = signed_up.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("__Host-graphban_session="), "{cookie}");
    assert!(cookie.ends_with("; Path=/; Max-Age=2592000; HttpOnly; SameSite=Lax; Secure"), "{cookie}");

    let mut admin = Server::command(&database);
    let printed = admin.envs(settings).args(["admin", "reset-password", "first@example.com"]).output().unwrap();
    let reset = reader.get(&path_of(&String::from_utf8(printed.stdout).unwrap())).await.form("Set password");
    let sign_in = reader.submit(reset.clone().with("password", "a new password")).await;
    assert!(reader.submit(reset.with("password", "yet another")).await.has("#refusal"));
    assert_eq!(reader.sign_in(&sign_in, "first@example.com", "a new password").await.address, "/o/first/new-project");
}
