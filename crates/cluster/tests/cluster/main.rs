mod connecting;
mod failures;
mod proxies;
mod reading;
mod real;
mod records;
mod support;
