//! The web app: through plain requests that follow its links and forms, and once through a real browser.

mod accounts;
mod browser;
mod firefox;
mod item;
mod live;
mod reader;
mod safety;
mod settings;
mod tracker;
