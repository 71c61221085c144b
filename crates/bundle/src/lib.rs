//! Rendered files as the parts of a Space, the links between them, and functions that edit them.
