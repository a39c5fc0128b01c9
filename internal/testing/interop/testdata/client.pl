# Plays the story of libraries_test.go with Net::Stomp. Arguments: host, port, version or "default".
use strict;
use warnings;
use Net::Stomp;

my ($host, $port, $version) = @ARGV;
my $stomp = Net::Stomp->new({ hostname => $host, port => $port, reconnect_on_fork => 0 });
my %message = (destination => '/queue/work', note => 'at 12:30');

sub expect {
    my ($command, $frame) = @_;
    $frame //= $stomp->receive_frame;
    $frame->command eq $command or die "expected $command, got " . $frame->as_string;
    return $frame;
}

# Net::Stomp has no calls of its own for a transaction of several frames.
sub control {
    my ($command, %headers) = @_;
    $stomp->send_frame(Net::Stomp::Frame->new({ command => $command, headers => \%headers }));
}

my $hello = $stomp->connect($version eq '1.2' ? { 'accept-version' => '1.2', host => $host } : {});
print 'version ', expect('CONNECTED', $hello)->headers->{version}, "\n";

$stomp->send({ %message, body => $_ }) for qw(one two);
control('BEGIN', transaction => 'a');
$stomp->send({ %message, body => 'never', transaction => 'a' });
control('ABORT', transaction => 'a');
$stomp->send_transactional({ %message, body => 'three' }) or die 'no receipt in the transaction';
$stomp->send_with_receipt({ %message, body => 'four ✓' }) or die 'no receipt';

$stomp->subscribe({ destination => $message{destination}, ack => 'client-individual' });
my @messages = map { expect('MESSAGE') } 1 .. 4;
for my $received (@messages) {
    # Net::Stomp leaves the escapes of STOMP 1.2 to its caller.
    my $note = $received->headers->{note};
    $note =~ s/\\c/:/g if $version eq '1.2';
    print $received->body, " $note\n";
}

$stomp->ack({ frame => $messages[0] });
control('BEGIN', transaction => 'c');
$stomp->ack({ frame => $messages[1], transaction => 'c' });
control('ABORT', transaction => 'c');
control('BEGIN', transaction => 'd');
$stomp->ack({ frame => $messages[2], transaction => 'd' });
control('COMMIT', transaction => 'd', receipt => 'committed');
expect('RECEIPT');
$stomp->disconnect;
