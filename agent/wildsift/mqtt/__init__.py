"""The MQTT protocol and its delivery guarantees, shared by station and hub."""
