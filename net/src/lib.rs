//! Internal to carom: certificates, and the HTTP servers and clients off the hit path.

mod certificates;
mod error;
mod pem;

pub use certificates::Certificates;
pub use error::Error;
