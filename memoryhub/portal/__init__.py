"""The portal, where people see, correct and erase their memory."""
