"""Whether console pages and the audit export cost the same however much is stored."""
