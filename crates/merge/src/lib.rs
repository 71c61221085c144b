//! Three-way merges and edits of configuration text that keep its comments and order.
