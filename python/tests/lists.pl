#!/usr/bin/perl
# A binding in Perl, for docs/binding-protocol.md: lists of int32 and float32, with views.
use strict;
use warnings;
use IO::Handle;
use JSON::PP;

my %packing = (int32 => 'l*', float32 => 'f*');
my %operators = (add => sub { $_[0] + $_[1] }, subtract => sub { $_[0] - $_[1] });
my (%arrays, $last_number);

sub refuse { die { error => $_[0], kind => 'unsupported' } }

# An array is a list of references to its elements, so a view shares them.
sub keep {
    my ($dtype, $shape, @cells) = @_;
    $arrays{ ++$last_number } = { dtype => $dtype, shape => $shape, cells => \@cells };
    return { array => 0 + $last_number, dtype => $dtype, shape => $shape };
}

sub view {
    my ($request) = @_;
    my $base = $arrays{ $request->{array} };
    my @places = ($request->{offset});
    for my $axis (0 .. $#{ $request->{shape} }) {
        my ($extent, $stride) = ($request->{shape}[$axis], $request->{strides}[$axis]);
        @places = map { my $start = $_; map { $start + $_ * $stride } 0 .. $extent - 1 } @places;
    }
    return keep($base->{dtype}, $request->{shape}, @{ $base->{cells} }[@places]);
}

sub call {
    my ($request) = @_;
    my ($left, $right) = map { ref eq 'HASH' && $_->{array} ? $arrays{ $_->{array} } : refuse('numbers') }
        @{ $request->{arguments} };
    refuse('unlike operands') if "$left->{dtype} @{$left->{shape}}" ne "$right->{dtype} @{$right->{shape}}";
    my $operator = $operators{ $request->{function} };
    my @values = map { $operator->(${ $left->{cells}[$_] }, ${ $right->{cells}[$_] }) } 0 .. $#{ $left->{cells} };
    return keep($left->{dtype}, $left->{shape}, \(@values)) unless my $out = $request->{keywords}{out};
    ${ $arrays{ $out->{array} }{cells}[$_] } = $values[$_] for 0 .. $#values;
    return { array => $out->{array}, dtype => $left->{dtype}, shape => $left->{shape} };
}

sub answer {
    my ($request, $data) = @_;
    my $kind = $request->{request};
    return { protocol => 1, api => 'host', version => "$]", functions => [keys %operators], promises => ['in place'] }
        if $kind eq 'hello';
    return view($request) if $kind eq 'view';
    return call($request) if $kind eq 'call';
    if ($kind eq 'upload') {
        my @values = unpack $packing{ $request->{dtype} } // refuse("arrays of $request->{dtype}"), $data;
        return keep($request->{dtype}, $request->{shape}, \(@values));
    }
    if ($kind eq 'download') {
        my $array = $arrays{ $request->{array} };
        my $bytes = pack $packing{ $array->{dtype} }, map { $$_ } @{ $array->{cells} };
        return { bytes => length $bytes }, $bytes;
    }
    delete @arrays{ @{ $request->{arrays} } } if $kind eq 'free';
    return {};
}

open my $answers, '>&=', 3 or die "there is no descriptor 3: $!";
$answers->autoflush;
while (my $line = <STDIN>) {
    my $request = decode_json $line;
    read STDIN, my $data, $request->{bytes} // 0;
    my ($answer, $bytes) = eval { answer($request, $data) };
    print $answers encode_json($answer // (ref $@ ? $@ : { error => $@ })), "\n", $bytes // '';
}
