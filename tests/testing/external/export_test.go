package external

var Secret = &secret
