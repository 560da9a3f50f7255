//! The web app: through plain requests that follow its links and forms, and through a real browser.

mod accounts;
mod browser;
mod firefox;
mod fleet;
mod item;
mod live;
mod reader;
mod review;
mod safety;
mod settings;
mod tracker;
