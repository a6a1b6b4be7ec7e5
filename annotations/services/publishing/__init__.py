"""What the edition hands to readers and to other services, made from its finished links."""
