"""The three methods of Kim, Lee and Lee (2006) as they are written, for comparison."""
