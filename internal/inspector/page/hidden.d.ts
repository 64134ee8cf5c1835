// The server writes hidden.js, from the rule that the terminal and the gateway's question follow too.

/** The source of a pattern that matches one character which shows nothing, or changes the direction of text. */
export const hiddenCharacter: string;
