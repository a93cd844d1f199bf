# The .NET package. docs/guides/dotnet.md describes it.

# Pack dist/dotnet/Slatebridge.VERSION.nupkg
[group('build')]
dist-dotnet: dist-capi
    {{ fetch }} run dotnet -- bindings/dotnet/pack.sh dist/lib/libslatedb_capi.so dist/share/doc/slatebridge-dotnet "$PWD/dist/dotnet"

# Test the .NET package on a local folder
[group('test')]
test-dotnet: checked-dotnet
    {{ fetch }} run dotnet -- bindings/dotnet/test.sh {{ quote(checked / "dotnet") }} out

# Test the .NET payload in the pod, on a folder and on MinIO
[group('pod')]
e2e-dotnet:
    {{ in_pod }} dotnet-builder sh -c 'bindings/dotnet/test.sh /usr/local/share/nuget /out "s3://$SLATEBRIDGE_S3_BUCKET"'
