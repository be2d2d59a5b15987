# Files spam in the folder marked \Junk, or else in "Junk". filterd removes any X-Spam-Flag that a sender wrote.
require ["fileinto", "mailbox", "special-use"];

if header :is "X-Spam-Flag" "YES" {
  fileinto :specialuse "\\Junk" :create "Junk";
  stop;
}
