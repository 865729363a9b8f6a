module testing.example/namesake

go 1.26
