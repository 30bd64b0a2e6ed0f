Maximize
 value: 23 a + 31 b + 29 c + 44 d + 53 e + 38 f + 63 g + 85 h
Subject To
 weight: 13 a + 19 b + 17 c + 27 d + 31 e + 23 f + 37 g + 47 h <= 101
 volume: 29 a + 11 b + 37 c + 13 d + 41 e + 17 f + 43 g + 59 h <= 113
Binaries
 a b c d e f g h
End
