"""The portal, where the person remembered sees, corrects and erases their memory."""
