"""The features that describe a candidate. `layout` says how to add one."""
