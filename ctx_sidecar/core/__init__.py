"""Plain data and the rules over it. Nothing here touches a file or knows a kernel or a provider."""
