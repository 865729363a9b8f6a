package external

var secret = 7
