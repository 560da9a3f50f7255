//! An invitation link, for someone who is signed in or not.

use askama::Template;
use graphban_contract::accounts::{AcceptInvitation, GetProfile, InvitationOffer, Profile};

use super::sessions::offer_for;
use crate::{
    problem::Reply,
    visit::{Visit, redirect},
};

#[derive(Template)]
#[template(path = "sessions/join.html")]
struct JoinPage<'a> {
    visit: &'a Visit,
    token: String,
    invitation: Option<InvitationOffer>,
    may_sign_up: bool,
    signed_in: Option<Profile>,
}

pub async fn page(visit: Visit) -> Reply {
    let token: String = visit.param("token")?;
    let offer = offer_for(&visit, Some(&token)).await?;
    let (may_sign_up, invitation) = offer.map_or((false, None), |offer| (offer.allowed, offer.invitation));
    let signed_in = visit.run(GetProfile {}).await.ok();
    visit.render(&JoinPage { visit: &visit, token, invitation, may_sign_up, signed_in })
}

pub async fn accept(visit: Visit) -> Reply {
    match visit.run(AcceptInvitation { invitation: visit.param("token")? }).await {
        Ok(org) => redirect(&format!("/o/{}", org.slug)),
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}
