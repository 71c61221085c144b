mod connecting;
mod failures;
mod reading;
mod real;
mod records;
mod support;
