// Gives QuickJS what it lacks of the language and of Intl. This runs once, for the image.
