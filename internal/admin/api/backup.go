package api

// BackupRoute is answered by the live node. Only the stream's own checksums say that it is whole.
var BackupRoute = Route[Nothing, []byte]{get, "/api/v1/backup", "Stream a backup, for stompd restore"}

// BackupSizeHeader says about how many bytes that will be.
const BackupSizeHeader = "Stompd-Approximate-Size"
