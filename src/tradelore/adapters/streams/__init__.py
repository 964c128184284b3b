"""What carries the loop's messages: this process, Redis Streams or Apache Iggy."""
