"""The policy pages. No form saves: each leads to a preview, and only the preview saves."""
