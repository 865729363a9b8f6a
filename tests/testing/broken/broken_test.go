package broken

func TestWrong(int) {}
